"""The stages that the planners share: candidate edges, values over them, and the choice among them."""
