"""The demo's project, a library of unit conversions, and the tasks that were done in it."""

from dataclasses import dataclass
from itertools import permutations

PROJECT = {
    "README.md": "# units\n\nOne conversion for each file. Run the tests with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
    "units/__init__.py": '"""Unit conversions."""\n',
    "tests/__init__.py": "",
    "tests/test_package.py": (
        "import unittest\n\nimport units\n\n\nclass Test(unittest.TestCase):\n"
        "    def test_is_documented(self):\n        self.assertTrue(units.__doc__)\n"
    ),
}
_METRES = {"inches": 0.0254, "feet": 0.3048, "metres": 1, "cm": 0.01, "km": 1000, "miles": 1609.344, "yards": 0.9144}
_GRAMS = {"grams": 1, "ounces": 28.349523, "pounds": 453.59237, "kg": 1000, "stones": 6350.2932}

Files = dict[str, str]


@dataclass(frozen=True)
class Conversion:
    source: str
    target: str
    factor: float

    @property
    def name(self) -> str:
        return f"{self.source}_to_{self.target}"

    @property
    def prompt(self) -> str:
        return f"Add {self.name}(value) in its own file, with a test."

    @property
    def code(self) -> list[str]:
        """The lines that a right solution has."""
        return [f"def {self.name}(value):", f"    return value * {self.factor:.6g}"]

    def solution(self, docstring: str) -> Files:
        test = (
            f"import unittest\n\nfrom units.{self.name} import {self.name}\n\n\nclass Test(unittest.TestCase):\n"
            f"    def test_one(self):\n        self.assertEqual({self.name}(1), {self.factor:.6g})\n"
        )
        source = f'{self.code[0]}\n    """{docstring}"""\n{self.code[1]}\n'
        return {f"units/{self.name}.py": source, f"tests/test_{self.name}.py": test}

    def blunder(self) -> Files:
        """A wrong solution: it converts the wrong way round, and has no test to show that."""
        return {f"units/{self.name}.py": f"{self.code[0]}\n    return value / {self.factor:.6g}\n"}


CONVERSIONS = [
    Conversion(source, target, sizes[source] / sizes[target])
    for sizes in (_METRES, _GRAMS)
    for source, target in permutations(sizes, 2)
]


def asked_for(text: str) -> Conversion | None:
    """The conversion that a text asks for."""
    return next((conversion for conversion in CONVERSIONS if conversion.prompt in text), None)
