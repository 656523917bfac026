from pathlib import Path

from setuptools import find_packages, setup

SHARE = "share/cbir_nav"
MESSAGES = ("action", "sensor", "geometry", "nav", "diagnostic", "visualization", "std", "rosgraph")
NODES = ("localization", "segmentation", "recognition", "guidance", "navigation", "mount")
PYCOLMAP = "pycolmap>=4.2"
DASK = ("dask", "distributed")
# Where PyPI has wheels. test/without_wheels.py skips the tests that need them elsewhere.
HAS_PYCOLMAP = "sys_platform != 'linux' or platform_machine == 'x86_64'"
HAS_ROS = "sys_platform == 'linux' and platform_machine == 'x86_64'"
ROS = ("rclpy[fastrtps]", "rcl-interfaces", "std-srvs", *(f"{name}-msgs" for name in MESSAGES))


def files_in(folder):
    return sorted(str(path) for path in Path(folder).iterdir() if path.is_file())


setup(
    name="cbir_nav",
    version="0.1.0",
    description="Camera localization against geo-tagged pictures, walkable ground and obstacles",
    license="Apache-2.0",
    # 3.12 is the Python of ROS 2 Jazzy. Elsewhere, use the one in .python-version.
    python_requires=">=3.12",
    packages=find_packages(include=["cbir_nav", "cbir_nav.*"]),
    package_data={"": ["py.typed", "data/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cbir_nav"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", files_in("launch")),
        (f"{SHARE}/config", files_in("config")),
    ],
    install_requires=[
        "av>=19.2",
        "backports.zstd; python_version < '3.14'",
        "clevercsv",
        "defusedxml",
        "gpxpy",
        "huggingface_hub",
        "jinja2",
        "llvmlite",  # Numba chooses its version.
        "lz4",
        "mcap",
        "msgspec",
        "numba",
        "numpy>=1.26",
        "onnx",
        "onnxruntime",
        "opencv-contrib-python-headless>=4.11",
        "pillow>=13.1",
        "pillow-heif",
        "pynmeagps",
        "pyproj",
        "python-dateutil",
        "pyyaml",
        "rich",
        "rosbags",
        "rosbags-image",
        "safetensors",
        "scipy",
        "simplejpeg>=1.8",
        "threadpoolctl",
        "typer",
    ],
    extras_require={
        "map": [PYCOLMAP, *DASK],
        "search": [*DASK],
        "web": ["fastapi", "pydantic>=2", "uvicorn", "XStatic-Leaflet>=1.9,<2"],
        "phone": ["cryptography>=42", "fastapi", "ifaddr", "segno", "uvicorn", "websockets"],
        "piper": ["piper-tts>=1.3"],
        "train": ["torch"],
        # What rapidocr needs. It is installed with --no-deps, as its OpenCV would overwrite ours.
        "text": ["colorlog", "omegaconf", "pyclipper", "requests", "shapely", "six", "tqdm"],
        # For machines without ROS only: never install these over a real ROS 2.
        "ros": [f"ros-jazzy-{name}; {HAS_ROS}" for name in ROS],
        # For a venv that sees Ubuntu 24.04's packages. Its SciPy and cv_bridge are built for
        # NumPy 1, and Numba fails to import beside the old coverage that colcon brings.
        "ubuntu": ["numpy<2", "coverage>=7.6.1"],
        "test": [
            f"{PYCOLMAP}; {HAS_PYCOLMAP}",
            "pytest>=8",
            "pytest-xdist",
            "hypothesis",
            "playwright",
            "axe-playwright-python",
            "matplotlib",
            "psutil",
            "scikit-image",
            "scikit-learn",
        ],
        "lint": ["ruff", "mypy", "import-linter", "types-PyYAML", "types-python-dateutil"],
    },
    entry_points={
        "console_scripts": [
            "cbir-nav = cbir_nav.cli.main:main",
            "perception_node = cbir_nav.ros.perception_node:main",
            "simulation_node = cbir_nav.ros.simulation_node:main",
            *(f"{node}_node = cbir_nav.ros.{node}_node:main" for node in NODES),
        ]
    },
)
