"""What every baseline stands on. It imports without torch."""
