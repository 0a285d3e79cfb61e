"""Running a comparison on Harbor, a separate program that runs agents on clusters.

`exporting` writes a batch's tasks and models as a folder that the person runs with Harbor, and notes in the state
folder what it wrote (`export_record`). `importing` reads the finished job back as a batch, which is then tested and
reviewed here like any other. Only files pass between the two programs, in the formats of Harbor 0.26.
"""
