"""The detached process that owns the queue and is the state folder's only writer."""
