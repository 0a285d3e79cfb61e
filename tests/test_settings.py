import pytest

from thread_replay.errors import Refusal
from thread_replay.settings import load_settings


def test_settings_saved_on_windows_are_read(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'\xef\xbb\xbfrun_minutes = 5\r\n\r\n[prices."GPT-X"]\r\ninput = 1\r\noutput = 2\r\n')

    settings = load_settings(path)

    assert (settings.run_minutes, settings.prices["GPT-X"].output) == (5, 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# run_minute\n\nrun_minute = 5", "line 3: unknown key 'run_minute'. Did you mean 'run_minutes'?"),
        ("[prices.a]\ninput = 1\noutput = 1\n[prices.b]\ninput = 1\nouput = 1", "line 6: unknown key 'ouput'"),
        ("[prices.a]\ninput = 1\noutput = 1\n[prices.b]\ninput = -1\noutput = 1", "line 5: prices.b.input"),
        ("\nallowance_share = 80", "line 2: allowance_share"),
        ("margin = 0.1\nreviewer = gpt", "line 2"),
        ("reviewer = gpt-5.5", "Put text in quotes."),
        ("reviewer = \u201cgpt\u201d\n", "straight quotes"),
        ("margin =\xa00.1\n", "no-break space"),
        ("```toml\nmargin = 0.1\n```\n", "Markdown fences"),
        ("[Prices.a]\ninput = 1\noutput = 1", "Did you mean 'prices'?"),
        ("[prices.gpt-5.5]\ninput = 1\noutput = 1", 'in quotes: [prices."gpt-5.5"]'),
        ("[prices.llama-3.1-v0.2]\ninput = 1\noutput = 1", 'in quotes: [prices."llama-3.1-v0.2"]'),
        ("[prices]\ngpt-5.6-sol = {input = 1, output = 1}", 'in quotes: [prices."gpt-5.6-sol"]'),
        ("[prices.openai/gpt-5.5]\ninput = 1", 'in quotes: [prices."openai/gpt-5.5"]'),
        ("[prices]\nqwen:7b = {input = 1, output = 1}", 'in quotes: "qwen:7b"'),
        ("[repos.~/my shop] # mine\r\ntest = 'make'", 'in quotes: [repos."~/my shop"]'),
        ("[repos./home/dev/shop.js]", 'in quotes: [repos."/home/dev/shop.js"]'),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, said):
    path = tmp_path / "config.toml"
    path.write_text(text)

    with pytest.raises(Refusal) as refused:
        load_settings(path)

    assert said in str(refused.value)
