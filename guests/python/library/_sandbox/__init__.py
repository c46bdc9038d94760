"""What fits the standard library to the sandbox. The build has each module call its `adapt_` function."""
