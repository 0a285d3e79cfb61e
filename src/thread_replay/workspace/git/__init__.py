"""Git: reading the person's repository, and building the private ones that runs work in."""
