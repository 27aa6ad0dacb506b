"""The Protolens app: `streamlit run app_streamlit.py`, or `protolens ui`."""

from retrieval.ui.app import run

run()
