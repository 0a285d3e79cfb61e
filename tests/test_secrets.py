from random import Random
from string import ascii_letters, digits

import pytest

from thread_replay.secrets import holds_a_secret, is_secret_variable, masked, named_like_a_secret, secrets_in

# Built from pieces, so that no scanner takes this file for a leak.
TAIL = "Zx81" * 9
PREFIXES = ("sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "hf_", "AIza", "glpat-", "gsk_", "xai-")
PREFIXES += (f"SG.{TAIL}.", "GOCSPX-", "hvs.", "shpat_", "dop_v1_", "lin_api_", "sbp_", "xapp-1-", "dckr_pat_")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        *((f"key {prefix}{{}} here", TAIL) for prefix in PREFIXES),
        ("postgres://admin:{}@db/app", "hunter"),
        ("https://{}@example.com/shop.git", TAIL),
        ("curl -H 'Authorization: Bearer {}'", TAIL),
        ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZA=="),
        ("export AWS_SECRET_ACCESS_KEY={}", TAIL),
        ("SECRET_KEY_BASE={}", "9f86d081884c7d65"),
        ("STRIPE_KEY={}", "9f86d081884c7d659a2feaa0c55ad015"),
        ('mailgun_key = "{}"', "key-9f86d081884c7d659a2feaa0c55ad015"),
        ("  encryptionKey: '{}',", "q83vEjRWeJCrze8SNFZ4kA+/q83vEjRWeJCrze8SNFY="),
        ("DB_PASSWORD={}", "swordfish"),
        ("SERVICE_TOKEN={}", "123e4567-e89b-12d3-a456-426614174000"),
        ('{{"apiKey": "{}"}}', TAIL),
        ('password = "{}"', "correct-horse"),
        ('token = "{}"', "abcdef1234567890"),
        ("password: {}", "hunter22"),
        ("the password is {}", "correctHorse77"),
        ("db_password={}", "MyDog_Rex2019"),
        ("api_key: {}", "abcDEF123ghi456JKL"),
        ('"first line\\nsk-{}"', TAIL),
        ("my token is {}.", TAIL),
        ("eyJ{0}.eyJ{0}.{0}", TAIL),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----", TAIL),
    ],
)
def test_a_secret_is_found_and_masked_and_lines_are_kept(text, secret):
    text = text.format(secret)
    assert holds_a_secret(text)
    assert secret[:8] not in masked(text)
    assert len(secrets_in(f"{text}\n{text}")) == 1
    assert not holds_a_secret(masked(text))
    assert masked(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        'next_token = "LPAREN"',
        'eos_token = "<|endoftext|>"',
        'token: "StringLiteralExpression"',
        "token = sha256_digest",
        "token = utf8ToBase64",
        "token = previous_significant_token",
        "The token is base64-encoded.",
        "The password is argon2-hashed.",
        "Send a Bearer base64-encoded value.",
        "token = next_token(stream)",
        "secret = sha256_digest",
        "secret_key = derive_key_256",
        "const apiKey = loadKey2048;",
        "auth_token = keyFromEnv2",
        "private_key = ed25519_key",
        "self.secret_key = aes256gcm_key",
        "password: legacy_hash_v1_2019",
        "access_token = TOKEN_2024",
        "API_KEY=process.env.API_KEY",
        'private_key = "/run/secrets/signing"',
        "sk-learn-pipeline-for-the-2nd-stage",
        'HEADER = "-----BEGIN PRIVATE' + ' KEY-----"\n\ndef load(): return aRatherLongIdentifier',
        "password = self.password2",
        "password = new_password2",
        '{"password": "Password", "api_key": "your-api-key", "secret": "STRIPE_SECRET"}',
        'api_key = os.environ["API_KEY"]',
        'TOKEN="$GITHUB_TOKEN" PASSWORD=$DB_PASSWORD',
        "postgres://app:${DB_PASSWORD}@db/app",
        'CACHE_KEY = "9f86d081884c7d659a2feaa0c55ad015"',
        "NEXT_PUBLIC_MAPS_KEY=9f86d081884c7d659a2feaa0c55ad015",
        "const STORAGE_KEY = 'shopping-list-settings-v2'",
        "sort_key = compute_utf8_sha256_sort_order_v2",
        "max_tokens = 100000000",
        "task-runner-for-the-2nd-stage-of-it",
        "commit 5e1f0a9c3b7d5e1f0a9c3b7d5e1f0a9c3b7d5e1f at http://localhost:8000/a@b",
    ],
)
def test_ordinary_code_is_no_secret(text):
    assert masked(text) == text
    assert not holds_a_secret(text)


@pytest.mark.parametrize("label", ["Authorization: Bearer ", "api_key: ", "password = ", "the secret is "])
def test_random_keys_are_not_taken_for_names(label):
    dice = Random(0)
    keys = ["".join(dice.choices(ascii_letters + digits, k=32)) for _ in range(500)]
    assert [key for key in keys if not key.isalpha() and key in masked(label + key)] == []


def test_what_is_named_like_a_secret():
    secrets = [".env", "api/.env.local", "prod.env", "a/key.pem", "secrets/db", "credentials.json", ".npmrc", "id_rsa"]
    others = [".env.example", "tokenizer.py", "src/secrets.go", "environment.toml", "keys.md"]
    assert list(filter(named_like_a_secret, secrets + others)) == secrets


def test_a_variable_is_secret_by_its_name_or_its_value():
    secrets = dict.fromkeys(["OPENAI_API_KEY", "npm_config__authToken", "MYSQL_PWD", "SSH_AUTH_SOCK", "GH_PAT"], "x")
    secrets |= {"PIP_INDEX_URL": "https://me:pass@example.com/simple", "MAPS": f"AIza{TAIL}"}
    others = dict.fromkeys(["PATH", "PWD", "OLDPWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM"], "/usr/bin:/bin")
    others |= {"UV_INDEX_URL": "https://example.com:8443/simple", "GOFLAGS": "-mod=vendor"}
    assert [name for name, value in (secrets | others).items() if is_secret_variable(name, value)] == list(secrets)
