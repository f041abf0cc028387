"""What the parts of the public ``Sandbox`` share."""

from .context.identity import TestIdentity
from .context.settings import LiveSettings
from .session.session import Session


class Face:
    """A sandbox has settings from the start, and a session once it has been opened."""

    _settings: LiveSettings
    _identity: TestIdentity
    _opened: Session | None

    @property
    def _session(self) -> Session:
        if self._opened is None:
            raise RuntimeError("this Sandbox has no repo yet: use it as `with Sandbox(...) as sandbox:`")
        return self._opened
