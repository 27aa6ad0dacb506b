"""The Streamlit app. It holds no logic of its own: it calls the public API."""

from streamlit import net_util

# Asked by a page from another site, Streamlit would look up this machine's addresses online.
net_util.get_external_ip = net_util.get_internal_ip = lambda: None
