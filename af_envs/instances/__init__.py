"""What an instance of a task redraws beside its layout: the wiring, the demonstrators' styles and colours."""
