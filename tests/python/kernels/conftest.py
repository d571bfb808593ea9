import pytest
from kerna._compiler.dispatch import Dispatcher
from kernel_support import NVRTC, compile_with_nvrtc


@pytest.fixture
def current(ctx, monkeypatch):
    """Makes the device the current one. Off CUDA, NVRTC must accept each kernel too."""
    compile_for_device = Dispatcher._compile

    def compile_for_both(self, context, arguments):
        program = compile_for_device(self, context, arguments)
        compile_with_nvrtc(self.lower(arguments, "cuda").source.text)
        return program

    if NVRTC and ctx.device.backend != "cuda":
        monkeypatch.setattr(Dispatcher, "_compile", compile_for_both)
    with ctx.selected():
        yield ctx
