# From the repository's root: docker build -f docker/Dockerfile -t streambayes .
FROM python:3.11-slim

# Kernels compiled for a generic CPU stay valid on whichever machine runs the image.
ENV PATH=/opt/streambayes/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/streambayes \
    NUMBA_CPU_NAME=generic \
    STREAMBAYES_HTTP__HOST=0.0.0.0 \
    STREAMBAYES_HTTP__PORT=8000

COPY . /usr/src/streambayes
RUN python -m venv /opt/streambayes \
 && pip install --no-cache-dir --constraint /usr/src/streambayes/constraints.txt "/usr/src/streambayes[registry]" \
 && python -c "import streambayes as sb; [model().warm_up() for model in sb.MODELS.values()]" \
 && chown -R 10001:0 /var/cache/streambayes \
 && chmod -R g=u /var/cache/streambayes

USER 10001
# numba reads its cache only from a directory that it can also write.
VOLUME /var/cache/streambayes
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['STREAMBAYES_HTTP__PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["streambayes"]
CMD ["run"]
