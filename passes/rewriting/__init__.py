"""What rewrites are written with: the rule driver, patterns, and the removal of dead ops."""
