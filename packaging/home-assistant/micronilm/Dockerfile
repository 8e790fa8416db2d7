# For the add-on and for a plain container: start.py tells which it is. docs/set-up.md has the steps.
FROM python:3.12-slim-bookworm

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
COPY micronilm-*.whl /tmp/
RUN pip install --no-cache-dir /tmp/micronilm-*.whl
COPY start.py /

ENV NUMBA_CACHE_DIR=/data/cache
EXPOSE 8427
# 172.30.32.2 is the supervisor's ingress proxy. With no supervisor, the page asks for its own token.
CMD ["python", "/start.py", "--data", "/data", "--supervisor", "http://supervisor", \
     "--listen", "0.0.0.0", "--port", "8427", "--ingress", "172.30.32.2"]
