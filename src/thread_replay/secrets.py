"""Decide what is a secret: in a file's name, in a text, or in an environment variable.

What reports mask is what models and workspaces go without. It goes by names and shapes, so it cannot find every secret.
"""

import re
from collections.abc import Callable
from functools import partial

MASK = "[masked]"

_FILE_NAMES = re.compile(
    r"""(^|/)(
        [^/]*\.env(\.(?!example$|sample$|template$|dist$)[^/]+)?
        | \.envrc | \.dev\.vars | \.(netrc|npmrc|pypirc|pgpass|htpasswd)
        | \.git-credentials | \.(ssh|aws|gnupg|kube|docker)/.* | id_(rsa|dsa|ecdsa|ed25519)[^/]*
        | auth\.json | kubeconfig
        | [^/]*\.(pem|key|p8|p12|pfx|jks|keystore|tfvars|tfstate|kdbx)
        | \.?(secrets?|credentials?)/.*
        | [^/]*(secret|credential|password|token|api[-_]?key|service[-_]?account)[^/.]*
          (\.local)?(\.(json|ya?ml|toml|txt|ini|cfg|conf|properties|xml))?
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_VARIABLE_NAMES = re.compile(
    r"""KEY(?!BOARD|MAP|TIMEOUT) | SECRET | TOKEN(?!IZER) | PASS(WORD|WD|PHRASE) | CREDENTIAL | AUTH(?!ORS?(_|$))
    | COOKIE(?!CUTTER) | WEBHOOK | (^|_)(PASS|PAT|DSN|JWT)(_|$) | _PWD$""",
    re.VERBOSE | re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(
    r"""(-----BEGIN[ ][A-Z ]{0,30}PRIVATE[ ]KEY[A-Z ]{0,6}-----)(
        (?:(?!-----END)[\s\S]){0,200}?[A-Za-z0-9+/]{32}.*      # its first line, which code that names the header lacks
        (?:\n.{0,60}?[A-Za-z0-9+/]{32}.*)*
        (?:(?:\n.{0,100}){1,2}?(?=\n.{0,60}-----END))?         # a short last line, and a checksum
    )""",
    re.VERBOSE,
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+")
_ISSUED_TOKEN = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:             # a quoted text has its line breaks as \n
        sk-(?=[\w-]{0,200}[\dA-Z]|[a-z]{20})            # OpenAI, Anthropic and others
           (?=[\w-]{0,200}(?:[A-Za-z\d]{12}|[a-z\d][A-Z]))[\w-]{20,}
      | [sr]k_(?:live|test)_\w{16,} | whsec_\w{16,}     # Stripe
      | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35,} | ya29\.[\w-]{20,}
      | xox[abeprs]-[\w-]{10,} | (?<=hooks\.slack\.com/services/)[\w/]{20,}
      | (?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,} | pypi-[\w-]{40,}
      | SG\.[\w-]{16,100}\.[\w-]{16,} | GOCSPX-[\w-]{20,} | hv[sbr]\.[\w-]{24,} | AGE-SECRET-KEY-1\w{20,}
      | (?:shp(?:at|ss|ca)_|do[opr]_v1_|lin_api_|sbp_|ntn_|r8_|pplx-|sntry[su]_)[A-Za-z0-9]{30,}
      | (?:xapp-\d-|dckr_pat_|PMAK-|tskey-[a-z]+-|sb_secret_)[\w-]{20,} | dapi[0-9a-f]{32}
      | (?<=discord\.com/api/webhooks/)[\w/-]{40,}
      | eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]{8,}      # JSON web tokens
    )""",
    re.VERBOSE,
)
_ADDRESS_PASSWORD = r"(://[^\s:/@]{0,100}:)([^\s/]{1,200})(?=@)"

# A plain "token" is as often a lexer's as a login's, so it is not among the labels that always mean a credential.
_CREDENTIAL = (
    r"(?:passw(?:or)?d|passphrase|secret|(?:api|access|private|secret|account)[_-]?key"
    r"|(?:api|access|auth|bearer|refresh)[_-]?token)"
)
_ANY_LABEL = rf"(?i:{_CREDENTIAL}|token)(?:[_A-Z]\w{{0,20}})?"
# A name such as STRIPE_KEY. Keys of caches and tables are no secrets, however random.
_KEY_OF_A_SERVICE = r"\b(?!\w{0,40}?(?i:publi|cache|idempotency|partition|primary))\w{1,40}(?:_KEY|_key|[a-z]Key)"
_MAY_HAVE_A_LABEL = re.compile("pass|secret|key|token|bearer|authorization|sig|://")
_ASSIGNED = r"""["']?\]?(?:: str)?[ \t]*(?::=|=>|[:=])[ \t]*"""
_QUOTED_VALUE = r"""([^\s"']{6,})(?=["'])"""
_BARE_VALUE = r"([\w+/@!#%-]{8,}=*)(?![\w+/@!#%(\[-]|\.\w)"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_TECHNICAL_TERM = re.compile(
    r"(?<![a-z])(?i:sha|md|base|b|utf|u?int|float|oauth|argon|pbkdf|pkcs|aes|rsa|[hre]s|x|v)[_-]?\d{1,3}|Ed25519"
)
_SNAKE_CASE = re.compile(r"_*[a-z]+\d{0,5}(_+([a-z]+\d{0,5}|\d{1,5}))+")
_SIZE = re.compile(r"(?<!\d)(16|32|64|128|192|256|384|512|1024|2048|4096)(?!\d)")
_PATH_OR_ATTRIBUTE = re.compile(r"(~|\.\.?)?(/[\w.-]+){2,}|[A-Za-z_]{2,}(\.[A-Za-z_]{2,})+[,;]?")
_PLACEHOLDER_WORDS = frozenset({
    *("password", "passwd", "pass", "passphrase", "secret", "token", "key", "api", "access", "auth", "bearer"),
    *("refresh", "client", "private", "user", "your", "here", "new", "old", "current", "confirm", "test", "fake"),
    *("dummy", "example", "placeholder", "redacted", "masked", "required", "optional", "string", "none", "x"),
})  # fmt: skip


def named_like_a_secret(path: str) -> bool:
    return bool(_FILE_NAMES.search(path))


def holds_a_secret(text: str) -> bool:
    return masked(text) != text


def adds_a_secret(before: str | None, after: str | None) -> bool:
    """Whether a file's new or changed lines hold one."""
    old = set((before or "").splitlines())
    return holds_a_secret("\n".join(line for line in (after or "").splitlines() if line not in old))


def is_secret_variable(name: str, value: str) -> bool:
    """True if a variable has a secret's name, or a value that holds a token or an address with a password."""
    return bool(_VARIABLE_NAMES.search(name) or re.search(_ADDRESS_PASSWORD, value)) or holds_a_secret(value)


def masked(text: str) -> str:
    """The text with its secrets hidden. Line breaks stay where they were, so that a diff keeps its line numbers."""
    return _masked(text, set())


def masked_bytes(content: bytes) -> bytes:
    """A file's content with its secrets hidden, and every other byte as it was."""
    return masked(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def secrets_in(text: str) -> set[str]:
    """What `masked` hides."""
    found: set[str] = set()
    _masked(text, found)
    return found


def _masked(text: str, found: set[str]) -> str:
    def private_key(key: re.Match[str]) -> str:
        found.add("".join(_KEY_MATERIAL.findall(key[2])).lstrip("+")[:64])
        return key[1] + _KEY_MATERIAL.sub(lambda part: "+" * part[0].startswith("+") + MASK, key[2])

    def hide(secret: str) -> str:
        found.add(secret)
        return MASK

    def labelled(is_secret: Callable[[str], bool], match: re.Match[str]) -> str:
        return match[1] + hide(match[2]) if is_secret(match[2]) else match[0]

    def values_in(line: str) -> str:
        for pattern, is_secret in _LABELLED_VALUES:
            line = pattern.sub(partial(labelled, is_secret), line)
        return line

    text = _ISSUED_TOKEN.sub(lambda token: hide(token[0]), _PRIVATE_KEY.sub(private_key, text))
    return "\n".join(values_in(line) if _MAY_HAVE_A_LABEL.search(line.lower()) else line for line in text.split("\n"))


def _looks_random(value: str) -> bool:
    """Whether some stretch of it breaks into digits and single letters, or runs on, as names made of words do not."""
    for stretch in re.findall(r"[A-Za-z0-9]{8,}", value):
        words = _WORD.findall(stretch)
        scraps = sum(word.isdigit() or len(word) == 1 for word in words)
        if scraps >= max(3, len(words) / 3) or re.search(r"[a-z]{24}|[A-Z]{24}|\d{12}|[A-Za-z]\d{6}", stretch):
            return True
    return False


def _is_filled_in(value: str) -> bool:
    """False for what only stands for a secret: `$NAME`, `<yours>`, `OPENAI_API_KEY`, `your-api-key`."""
    if re.fullmatch(r"[<{].*[>}]|\$[{(].*|\$[A-Za-z_]+|%\S*s|[A-Z]+(_[A-Z]+)+|[xX*.]+", value):
        return False
    if value == MASK or (_PATH_OR_ATTRIBUTE.fullmatch(value) and not _looks_random(value)):
        return False
    words = {word.lower() for word in _WORD.findall(value)}
    return not (words and words <= _PLACEHOLDER_WORDS)


def _is_no_identifier(value: str) -> bool:
    """True if an unquoted value is not code: it is random, or has digits that a name would not explain.

    `derive_key_256`, `sha256_digest` and `password2` are names. `hunter22` and `correctHorse77` are not.
    """
    if _looks_random(value):
        return True
    plain = _TECHNICAL_TERM.sub("x", value)
    if _SNAKE_CASE.fullmatch(plain.lower()) and (value.islower() or value.isupper()):
        return False
    if value.isidentifier() and sum(word.isalpha() for word in _WORD.findall(value)) > 1:
        plain = re.sub(r"(?<=[A-Za-z][a-z]{2})\d$", "", _SIZE.sub("", plain))
    return bool(re.search(r"\d", plain)) and _is_filled_in(re.sub(r"\d$", "", value))


# Each pattern finds a label and a value, and its function says whether that value is a secret.
_LABELLED_VALUES = [
    (re.compile(pattern), is_secret)
    for pattern, is_secret in (
        (_ADDRESS_PASSWORD, _is_filled_in),
        (r"(://)([\w-]{16,200})(?=[:@][^\s/]{0,200}(?<=@))", _looks_random),
        (r"([?&](?:key|sig|signature)=)([\w%+/=-]{16,})", _looks_random),
        (r"""((?i:bearer|authorization["']?: *["']?(?:basic|token)) +)([\w.~+/=-]{12,})""", _is_no_identifier),
        (rf"""((?i:{_CREDENTIAL}){_ASSIGNED}["']){_QUOTED_VALUE}""", _is_filled_in),
        (rf"""((?:{_CREDENTIAL.upper()}|--{_CREDENTIAL})=)([^\s"'()\[\]]{{6,}})(?![^\s"'])""", _is_filled_in),
        (rf"((?i:{_CREDENTIAL})(?:{_ASSIGNED}| is )){_BARE_VALUE}", _is_no_identifier),
        (rf"""({_ANY_LABEL}{_ASSIGNED}["']){_QUOTED_VALUE}""", _looks_random),
        (rf"({_ANY_LABEL}(?:{_ASSIGNED}| is )){_BARE_VALUE}", _looks_random),
        (rf"""({_KEY_OF_A_SERVICE}{_ASSIGNED}["']?)(?=[\w+/-]{{20}}){_BARE_VALUE}""", _looks_random),
    )
]
