# ExUnit has no report of its own. This formatter writes a line for each test.
defmodule TestReport do
  use GenServer

  def init(_options), do: {:ok, "#{System.get_env("REPLAY_HOOKS")}/reports/#{System.pid()}.tsv"}

  def handle_cast({:test_finished, test}, path) do
    state =
      case test.state do
        nil -> "passed"
        {kind, _} when kind in [:skipped, :excluded] -> "skipped"
        _ -> "failed"
      end

    File.write!(path, "#{state}\t#{inspect(test.module)} #{String.replace("#{test.name}", ~r/\s+/, " ")}\n", [:append])
    {:noreply, path}
  end

  def handle_cast(_event, path), do: {:noreply, path}
end
