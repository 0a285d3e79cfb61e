"""The state folder: its files, its index and its clean-up.

Only the controller writes it. The `Store` holds the index, which lists previews and batches. A `Batch` is one plan with
a folder for each run. Totals are always derived from those, so no update spans two files. `files` replaces each record
atomically, and passes older ones through `migrations` as it reads them. `disk_reserve` lets a batch end in good order
on a full disk, and `housekeeping` deletes what no batch needs.
"""
