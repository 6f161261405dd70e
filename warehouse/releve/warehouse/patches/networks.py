"""The backbone and the weights that a study names. What is known of them is remembered, since PyTorch starts slowly."""

import re

from releve.udfs.learners.base import Network
from releve.udfs.networks import require_extra
from releve.warehouse.inputs import InputFiles
from releve.warehouse.patches import network_errors
from releve.warehouse.settings.patches import PatchSettings

_NAME_ON_HUB = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")


class NetworkSources:
    def __init__(self, inputs: InputFiles, settings: PatchSettings) -> None:
        self._inputs, self._backbone, self._weights = inputs, settings.backbone, settings.weights
        is_name = _NAME_ON_HUB.fullmatch(self._backbone) is not None
        self._is_folder = inputs.path(self._backbone).exists() or not is_name
        self.network = Network(
            str(inputs.path(self._backbone)) if self._is_folder else self._backbone,
            str(inputs.path(self._weights)) if self._weights else None,
        )

    def backbone_digest(self) -> str:
        return self._inputs.digest(self._backbone) if self._is_folder else self._backbone

    def weights_digest(self) -> str | None:
        return self._inputs.digest(self._weights) if self._weights else None

    def embedding_width(self) -> int:
        """Raises StudyError if the backbone cannot be had."""

        def find_out() -> int:
            with network_errors():
                require_extra()
                from releve.udfs.networks.backbone import pretrained

                return pretrained(self.network.backbone).width

        remember = self._inputs.remember if self._is_folder else self._inputs.remember_remote
        return remember(self._backbone, "embedding width", find_out)

    def try_weights(self) -> None:
        """Raises StudyError if the file is not AlexNet's."""

        def find_out() -> int:
            from releve.udfs.networks.alexnet import read_weights

            with network_errors():
                return len(read_weights(str(self.network.weights)))

        if self._weights:
            self._inputs.remember(self._weights, "alexnet tensors", find_out)
