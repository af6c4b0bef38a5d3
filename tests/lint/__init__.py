"""The checks of `./dev lint` that are the project's own."""
