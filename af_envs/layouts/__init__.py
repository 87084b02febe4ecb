"""Floor plans that several worlds share: text maps and random rooms."""
