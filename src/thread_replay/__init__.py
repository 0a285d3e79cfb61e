"""Replay past coding-agent threads on other models, and compare cost and quality.

`cli` and `mcp_server` send each request through `client` to the `controller`, one background process. There `history`
lists the threads, `rewind` turns them into tasks, and a mode (`replay`, `review` or `team`) makes a priced plan. Once
that is started, the `engine` has `agents` make its runs, each in a sealed `workspace`. `scoring` tests and reviews the
results, `verdict` decides, and `reports` and the `page` show the answer.
"""

__version__ = "0.1.0"
