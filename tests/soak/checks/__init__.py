"""What must hold. Each check is a function from a RunRecord to a CheckResult."""
