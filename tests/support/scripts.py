"""Scripted models that many tests need."""

from thread_replay.demo.responses import Reply, in_order, say, shell, usage


def runs_then_says(command, reply="Done."):
    return in_order(Reply([shell(command)]), Reply([say(reply)]))


def output_of(request):
    """All that the tools have printed so far in a request's conversation."""
    parts = [
        part for output in request.tool_outputs for part in ([{"text": output}] if type(output) is str else output)
    ]
    return "\n".join(part.get("text", "") for part in parts)


def output_only(tokens):
    return usage(input=0, cached=0, cache_write=0, output=tokens, reasoning=0)
