"""Files that look like they hold credentials."""

import re

_NAMES = re.compile(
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
_CONTENTS = re.compile(
    r"""-----BEGIN[A-Z ]*PRIVATE\ KEY | \bAKIA[0-9A-Z]{16}\b | \b(sk-|ghp_|gho_|github_pat_|xox[bp]-|sk_live_)[\w-]{20,}
    | ://[^/\s:@]+:[^/\s:@]{6,}@
    | (?i:secret|password|token|api[-_]?key)\w{0,20}["']?\s{0,3}[:=]\s{0,3}["']?[\w/+-]{16,}""",
    re.VERBOSE,
)


def named_like_a_secret(path: str) -> bool:
    return bool(_NAMES.search(path))


def holds_a_secret(text: str) -> bool:
    return bool(_CONTENTS.search(text))
