import pytest
from kerna._compiler import program
from kerna._compiler.dispatch import Dispatcher


@pytest.fixture
def current(ctx, monkeypatch):
    """Makes the device the current one. On a CPU, NVRTC must accept each kernel too."""
    compile_for_device = Dispatcher._compile

    def compile_for_both(self, context, arguments):
        found = compile_for_device(self, context, arguments)
        if found.lowered.source.language != "cuda":
            text = self._lower(arguments, "cuda").source.text
            context.compile(text, "cuda", options=["-G"])  # Optimising takes far longer.
        return found

    if program.runs_all_cuda(ctx.device):
        monkeypatch.setattr(Dispatcher, "_compile", compile_for_both)
    with ctx.selected():
        yield ctx
