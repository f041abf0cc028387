import importlib.machinery as machinery
import sys
from importlib.machinery import SourceFileLoader as Loader


class Own(Loader):
    def get_data(self, path):
        return super().get_data(path).replace(b"VALUE = 1", b"VALUE = 2")


sys.path_hooks.insert(0, machinery.FileFinder.path_hook((Own, [".py"])))
sys.path_importer_cache.clear()
