# For the add-on and for a plain container: start.py tells which it is. docs/set-up.md has the steps.
FROM debian:bookworm-slim

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libgomp1 python3-venv \
    && rm -rf /var/lib/apt/lists/* && python3 -m venv /opt/micronilm
ENV PATH=/opt/micronilm/bin:$PATH
COPY micronilm-*.whl /tmp/
RUN pip install --no-cache-dir /tmp/micronilm-*.whl
COPY start.py /

ENV NUMBA_CACHE_DIR=/data/cache
EXPOSE 8427
# 172.30.32.2 is the supervisor's ingress proxy. With no supervisor, the page asks for its own token.
CMD ["python", "/start.py", "--data", "/data", "--supervisor", "http://supervisor", \
     "--listen", "0.0.0.0", "--port", "8427", "--ingress", "172.30.32.2"]
