"""The image-text model (SigLIP 2), which embeds images and texts as unit vectors in one space."""

import os

# Both libraries send telemetry unless it is disabled before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
