import pytest
from genai_prices import Usage, calc_price
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.engine.prices import PriceBook
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price

counts = st.integers(0, 150_000)


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-5.6-sol", "claude-sonnet-4-5-20250929", "claude-opus-4-8"])
@given(tokens=st.builds(Tokens, counts, counts, counts, counts, counts))
def test_rates_read_once_price_a_request_as_the_library_does(model, tokens):
    usage = Usage(
        input_tokens=tokens.all_input,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write_5m + tokens.cache_write_1h,
        cache_write_1h_tokens=tokens.cache_write_1h,
        output_tokens=tokens.output,
    )
    assert PriceBook({}).get(model).of_request(tokens) == pytest.approx(float(calc_price(usage, model).total_price))


def test_the_users_price_wins_and_an_unknown_model_has_none():
    book = PriceBook({"GPT-5.5": Price(input=1, output=2)})
    assert book.get("gpt-5.5").of_request(Tokens(input=500_000, cache_read=500_000, output=1_000_000)) == 3
    assert book.get("acme-coder-9") is None
    assert book.edition != PriceBook({}).edition


@pytest.mark.parametrize(
    ("spelling", "model"),
    [
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "claude-opus-4-1"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("global.anthropic.claude-opus-5-6[1m]", "claude-opus-5-6"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("publishers/anthropic/models/claude-sonnet-5-6@default", "claude-sonnet-5-6"),
        ("openrouter/anthropic/claude-sonnet-5.6:thinking", "claude-sonnet-5-6"),
        ("databricks-claude-haiku-4-5", "claude-haiku-4-5"),
        ("openai/gpt-5.5", "gpt-5.5"),
        ("Azure/GPT-5.4-mini", "gpt-5.4-mini"),
        ("us.openai.gpt-5.4", "gpt-5.4"),
    ],
)
def test_a_providers_spelling_has_the_models_price(spelling, model):
    own = Price(input=1, output=2)
    assert PriceBook({}).get(spelling) == PriceBook({}).get(model) is not None
    assert PriceBook({model: own}).get(spelling) == own


def test_a_tier_has_its_listed_price_or_scales_the_users_own():
    own, fast = Price(input=1, output=2), Price(input=7, output=8)
    assert PriceBook({}).get("gpt-5.4", "priority").output == 30
    assert PriceBook({}).get("claude-opus-5-6", "fast").output == 40
    assert PriceBook({"gpt-5.4": own}).get("gpt-5.4", "priority") == Price(input=2, output=4)
    assert PriceBook({"gpt-5.4": own, "gpt-5.4 priority": fast}).get("gpt-5.4", "priority") == fast
    assert PriceBook({"acme": own}).get("acme", "priority") is PriceBook({}).get("acme/coder") is None
