"""The script that `protolens ui` gives to Streamlit."""

from retrieval.ui.app import run

run()
