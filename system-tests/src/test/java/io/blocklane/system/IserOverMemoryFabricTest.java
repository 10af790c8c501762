package io.blocklane.system;

class IserOverMemoryFabricTest extends IscsiContract {
    @Override
    protected String scheme() {
        return "iser";
    }
}
