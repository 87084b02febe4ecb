"""Controls: each breaks one assumption of action-free learning, beside a sibling in which it holds."""
