# ROS 2 Jazzy, Nav2, RViz and this package, installed as docs/install.md describes.
FROM ros:jazzy AS installed
SHELL ["/bin/bash", "-c"]
WORKDIR /ws

# package.xml alone at first, so that a change to the source does not repeat this.
COPY package.xml src/cbir_nav/
RUN apt-get update \
    && rosdep update --rosdistro jazzy \
    && DEBIAN_FRONTEND=noninteractive rosdep install -y --from-paths src \
    && apt-get install -y espeak-ng python3-colcon-common-extensions \
    && rm -rf /var/lib/apt/lists/*

COPY . src/cbir_nav
ENV PIP_NO_CACHE_DIR=1
# On ARM there is no wheel of pycolmap, which the extra `map` brings.
RUN python3 -m venv --system-site-packages venv \
    && touch venv/COLCON_IGNORE \
    && { venv/bin/pip install "./src/cbir_nav[ubuntu,map]" || venv/bin/pip install "./src/cbir_nav[ubuntu]"; } \
    && source /opt/ros/jazzy/setup.bash \
    && venv/bin/python -m colcon build

ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && source /ws/venv/bin/activate && exec \"$@\"", "--"]
CMD ["bash"]

# What .github/workflows/jazzy.yml builds and runs.
FROM installed AS test
RUN venv/bin/pip install "./src/cbir_nav[ubuntu,search,web,phone,text,test]" \
    && venv/bin/pip install --no-deps "rapidocr>=3.10" \
    && venv/bin/pip install torch --index-url https://download.pytorch.org/whl/cpu \
    && venv/bin/playwright install --with-deps chromium
# The pytest plugins of ROS's launch_testing fit only Ubuntu's own pytest.
ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
WORKDIR /ws/src/cbir_nav
CMD ["python", "-m", "pytest"]

# Last, so that a plain `docker build` gives the install without the tests' tools.
FROM installed
