import pytest
from genai_prices import Usage, calc_price
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.costs.prices import PriceBook
from thread_replay.records.usage import Price, Tokens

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
