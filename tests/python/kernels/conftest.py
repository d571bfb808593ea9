import pytest
from kerna._jit import program
from kerna._jit.dispatch import Dispatcher


@pytest.fixture
def current(ctx, monkeypatch, request):
    """Makes the device the current one. On a CPU, NVRTC must accept each kernel too."""
    compile_for_device = Dispatcher._compile

    def compile_for_both(self, context, arguments):
        found = compile_for_device(self, context, arguments)
        if found.lowered.source.language != "cuda":
            text = self._lower(arguments, "cuda").source.text
            context.compile(text, "cuda", options=["-G"])  # Optimising takes far longer.
        return found

    # Generated programs only recombine what the others have.
    if program.runs_all_cuda(ctx.device) and not request.node.get_closest_marker("hypothesis"):
        monkeypatch.setattr(Dispatcher, "_compile", compile_for_both)
    with ctx.selected():
        yield ctx
