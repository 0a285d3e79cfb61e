"""Hide credentials in text that people will pass around. It goes by their shapes, so it cannot find them all."""

import re

MASK = "[masked]"

_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----)(.*?)(?=-----END |\Z)", re.DOTALL)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+")
_ISSUED = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,200}\d)[\w-]{20,}             # OpenAI, Anthropic and their imitators
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{16,} # Stripe
      | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | ya29\.[\w-]{20,}
      | xox[abeprs]-[\w-]{10,} | (?<=hooks\.slack\.com/services/)[\w/]{20,}
      | (?:npm|hf)_[A-Za-z0-9]{30,} | pypi-[\w-]{40,}
      | eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]{8,}  # JSON web tokens
    )""",
    re.VERBOSE,
)
_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret|account)[_-]?key)"
_LABELLED = [
    re.compile(pattern)
    for pattern in (
        r"(://[^\s:/@]{0,100}:)[^\s/]{1,200}(?=@)",
        r"((?i:bearer|authorization[\"']?: *[\"']?(?:basic|token)) +)(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,}",
        rf"((?i:{_NAME})[\"']?\]?(?:: str)? *(?::=|=>|[:=]) *[\"'])(?![$<{{])[^\s\"']{{6,}}(?=[\"'])",
        rf"((?:{_NAME.upper()}|--{_NAME})=)(?![$<{{\"'])[^\s\"'()\[\]]{{6,}}(?![^\s\"'])",
        # Elsewhere a bare value is usually code, such as `token = next_token`, unless it has a digit and no call.
        rf"((?i:{_NAME})(?: *[:=] *| is ))(?=[\w+/@!#%-]{{0,200}}\d)[\w+/=@!#%-]{{8,}}(?![\w(\[]|\.\w)",
    )
]


def masked(text: str) -> str:
    """Line breaks stay where they were, so that a diff keeps its line numbers."""
    text = _PRIVATE_KEY.sub(lambda key: key[1] + _KEY_MATERIAL.sub(MASK, key[2]), text)
    text = _ISSUED.sub(MASK, text)
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{MASK}", text)
    return text
