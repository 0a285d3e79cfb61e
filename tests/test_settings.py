import pytest

from thread_replay.demo.scratch import Scratch
from thread_replay.errors import Refusal
from thread_replay.settings import Settings, load_settings


def test_settings_saved_on_windows_are_read(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'\xef\xbb\xbfrun_minutes = 5\r\n\r\n[prices."GPT-X"]\r\ninput = 1\r\noutput = 2\r\n')

    settings = load_settings(path)

    assert (settings.run_minutes, settings.prices["GPT-X"].output) == (5, 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# run_minute\n\nrun_minute = 5", "line 3: unknown key 'run_minute'."),
        ("[prices.a]\ninput = 1\noutput = 1\n[prices.b]\ninput = 1\nouput = 1", "line 6: unknown key 'ouput'"),
        ("[prices.a]\ninput = 1\noutput = 1\n[prices.b]\ninput = -1\noutput = 1", "line 5: prices.b.input"),
        ("\nallowance_share = 80", "line 2: allowance_share"),
        ("margin = 0.1\nreviewer = gpt", "line 2"),
        ("\nreviewer = \u201cgpt\u201d\n", "line 2"),
        ("[Prices.a]\ninput = 1\noutput = 1", "line 1: unknown key 'Prices'"),
        ("[prices.gpt-5.5]\ninput = 1\noutput = 1", 'as in [prices."gpt-5.5"]'),
        ("[repos.~/my shop] # mine\r\ntest = 'make'", "line 1"),
        ("[repos.shop]\ntest = 'npm\xa0test'", "line 2: repos.shop.test"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, said):
    path = tmp_path / "config.toml"
    path.write_text(text)

    with pytest.raises(Refusal) as refused:
        load_settings(path)

    assert said in str(refused.value)


def test_a_repositorys_settings_hold_under_any_name_of_its_folder(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "link").symlink_to("shop")
    settings = Settings(repos={"~/gone": {"test": "other"}, "~/link/": {"test": "make"}})
    caller = Scratch(tmp_path, "codex").client().caller

    assert [settings.for_repo(repo, caller).test for repo in (tmp_path / "shop", tmp_path, None)] == [
        "make",
        None,
        None,
    ]
