"""Write a batch's tasks and contenders as a folder that Harbor can run."""
