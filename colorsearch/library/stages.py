"""The indexing stages. A stage is a group of steps that share one job and one decoding of a photo."""

# In order of priority, with the kind of photo that goes through each.
STAGES = {
    "color": "photo",
    "reference": "reference",
    "ref content": "reference",
    "features": "photo",
    "content": "photo",
}
COLOR_STAGE = next(iter(STAGES))
MODEL_STAGES = ("ref content", "content")  # These run only once the image-text model is installed.
