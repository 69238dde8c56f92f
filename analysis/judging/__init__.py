"""Judge a measured curve against a claimed bound. docs/method.md describes the method."""
