"""Finding the files of an extract and loading them as they were really saved."""
