FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir "/source[s3]" \
    && rm -r /source \
    && useradd --system --uid 10001 colorsearch \
    && install -d -m 700 -o colorsearch /library /storage

USER colorsearch
ENV COLORSEARCH_HOME=/library XDG_CACHE_HOME=/library/cache
VOLUME /library
EXPOSE 8000

# The first start compiles the search kernels, and downloads the image-text model, into the volume.
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=20)"]
ENTRYPOINT ["colorsearch"]
CMD ["serve", "--host", "0.0.0.0"]
