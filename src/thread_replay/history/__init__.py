"""A person's past threads, read from their agents' transcripts. Nothing here writes to an agent's home.

The `Catalog` (catalog.py) lists the files and groups those that belong together (families.py). Each new or changed
group is summed up (summaries.py), in worker processes where there are many, and priced into entries (indexing.py,
pricing.py), which a cache file keeps. filters.py, spending.py and sampling.py answer from the entries alone. Only a
thread that is to be replayed is read in detail.
"""
