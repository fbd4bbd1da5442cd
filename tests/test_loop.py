"""The training loop and the recipes."""

from itertools import count

import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from gistgrid import GistgridError  # noqa: E402
from gistgrid.training import loop  # noqa: E402
from gistgrid.training.loop import Task, fit  # noqa: E402
from gistgrid.training.recipe import Stage, read_recipe  # noqa: E402


def test_an_interrupted_run_ends_where_a_whole_one_does(tmp_path):
    def train(checkpoint, dies_at=None):
        torch.manual_seed(0)
        model, seen = torch.nn.Linear(3, 1), []

        def loss_of(batch):
            if batch == dies_at:
                raise KeyboardInterrupt
            seen.extend([batch] * model.training)
            return (model(torch.randn(4, 3)) - batch).square().mean()

        stage = Stage(steps=5, accumulation=2, validate_every=3, learning_rate=0.1)
        fit(Task(model, loss_of, count(), validation=[100]), stage, checkpoint)
        return model.weight.tolist(), seen

    whole, _ = train(tmp_path / "whole.pt")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed.pt", dies_at=7)
    assert train(tmp_path / "resumed.pt") == (whole, [6, 7, 8, 9])


def towards(model):
    return lambda target: (model.bias - target).square().sum()


def test_the_checkpoint_with_the_lowest_validation_loss_is_kept(tmp_path):
    model = torch.nn.Linear(1, 1)
    torch.nn.init.zeros_(model.bias)
    task = Task(model, towards(model), (5.0 for _ in count()), validation=[1.0])
    spent = fit(task, Stage(steps=60, validate_every=1, learning_rate=0.1), tmp_path / "run.pt")
    assert model.bias.item() == pytest.approx(1, abs=0.05)
    assert spent.steps == 60 and 5 < spent.best_step < 20


def test_a_time_budget_ends_the_run(tmp_path, monkeypatch):
    model = torch.nn.Linear(1, 1)
    monkeypatch.setattr(loop, "monotonic", count().__next__)  # a second for each look at the clock
    spent = fit(
        Task(model, towards(model), count()), Stage(steps=999, max_minutes=0.1, learning_rate=1), tmp_path / "r"
    )
    assert (spent.steps, spent.seconds) == (6, 6)


def test_bf16_is_used_only_where_the_hardware_has_it(tmp_path, monkeypatch):
    model, kinds = torch.nn.Linear(1, 1), []

    def loss_of(_):
        kinds.append((output := model(torch.ones(1))).dtype)
        return output.float().sum()

    for has in (True, False):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda has=has: {"avx512_bf16": has})
        fit(Task(model, loss_of, count(), bf16=True), Stage(steps=1, learning_rate=1), tmp_path / str(has))
    assert kinds == [torch.bfloat16, torch.float32]


def test_a_diverged_run_says_so(tmp_path):
    model = torch.nn.Linear(1, 1)
    with pytest.raises(GistgridError, match="diverged at step 1"):
        fit(Task(model, towards(model), [1.0, float("inf")]), Stage(steps=2, learning_rate=1), tmp_path / "run.pt")


def test_the_topic_recipes_have_the_papers_settings():
    full, chinese = read_recipe("topic-full"), read_recipe("topic-full", ["zh"]).system
    system, stage = full.system, full.training
    assert (system.identification_weight, system.attention_weight, system.difference_weight) == (0.2, 1, 1)
    assert (system.margin, system.beams, system.lora_rank, system.max_output_tokens) == (0.5, 5, 0, 200)
    assert (stage.learning_rate, stage.batch_size * stage.accumulation, stage.validate_every) == (2e-5, 24, 400)
    assert stage.for_samples(12_460, stage.batch_size).steps == 5192
    assert (system.max_input_tokens, system.no_repeat_ngram) == (1024, 3)
    assert (chinese.max_input_tokens, chinese.no_repeat_ngram, chinese.base.revision) == (512, 6, None)


def test_a_recipes_own_settings_beat_the_overrides_of_the_one_it_extends(tmp_path):
    (tmp_path / "mine.toml").write_text("extends = 'topic-id'\nsystem.base.name = 'my/bart'\ntraining.steps = 7")
    recipe = read_recipe(str(tmp_path / "mine.toml"), ["zh", "small"])
    assert (recipe.name, recipe.system.base.name, recipe.training.steps) == ("mine", "my/bart", 7)
    assert (recipe.system.lora_rank, recipe.system.max_input_tokens) == (8, 512)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends = 'mine.toml'", "extends itself"),
        ("extends = 'topic-ful'", "no such recipe.*topic-full"),
        ("extends = 'topic-full'\nsystem.topic_input = 'none'", "need topic_input"),
        ("extends = 'topic-full'\ntraining.steps = 0", "training.steps"),
        ("extends = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(GistgridError, match=message):
        read_recipe(str(tmp_path / "mine.toml"))
