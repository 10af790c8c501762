package io.blocklane.system;

import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;

class IserOverMemoryIwarpTest extends IserOverMemoryFabricTest {
    @Override
    protected Fabric fabric() {
        return new MemoryFabric(Fabric.DeviceType.IWARP);
    }

    @Override
    protected int rounds() {
        return 100;
    }
}
