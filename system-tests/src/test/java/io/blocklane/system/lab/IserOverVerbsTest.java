package io.blocklane.system.lab;

import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.IscsiContract;
import java.io.IOException;

@InLab
class IserOverVerbsTest extends IscsiContract {
    @Override
    protected String scheme() {
        return "iser";
    }

    @Override
    protected Fabric fabric() throws IOException {
        return RdmaCore.open();
    }

    @Override
    protected int rounds() {
        return 20;
    }
}
