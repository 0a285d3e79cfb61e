"""Print the MCP server's tools, one to a line. After a change to a tool or its records:

python scripts/list_tools.py > src/thread_replay/mcp_server/tools.jsonl
"""

from mcp.types import Tool, ToolAnnotations
from pydantic.json_schema import GenerateJsonSchema

from thread_replay.api import OPERATIONS

ANNOTATIONS = {
    "reads": ToolAnnotations(read_only_hint=True, open_world_hint=False),
    "harmless": ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False),
    "needs_approval": ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True),
}


class WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # a title would only repeat the field's name


for operation in OPERATIONS.values():
    if operation.tool:
        tool = Tool(
            name=operation.tool,
            description=operation.description,
            input_schema=operation.request.model_json_schema(schema_generator=WithoutFieldTitles),
            output_schema=operation.result.model_json_schema(schema_generator=WithoutFieldTitles),
            annotations=ANNOTATIONS[operation.effect],
        )
        print(tool.model_dump_json(by_alias=True, exclude_unset=True))
