<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0x000000ff" allowed_nodeset="0x00000003">
    <info name="Description" value="Node 0: two consoles, a management port, a storage card, and two switches with a GPU and two cards each. Node 1: a GPU two switches from its card, and two AMD GPUs with two Slingshot cards."/>
    <object type="Package" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001">
      <object type="NUMANode" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-00]">
        <object type="PCIDev" pci_busid="0000:00:02.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
        <object type="PCIDev" pci_busid="0000:00:03.0" pci_type="0300 [1002:515e] [0000:0000] 00"/>
        <object type="PCIDev" pci_busid="0000:00:04.0" pci_type="0200 [8086:1537] [0000:0000] 00">
          <object type="OSDev" name="eno1" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:00:05.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
          <object type="OSDev" name="mlx5_9" osdev_type="3"/>
          <object type="OSDev" name="eth9" osdev_type="2"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-15]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-15]" pci_busid="0000:10:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[12-15]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[13-13]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[14-14]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
                <object type="OSDev" name="mlx5_0" osdev_type="3"/>
                <object type="OSDev" name="eth0" osdev_type="2"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[15-15]" pci_busid="0000:12:02.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:15:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
                <object type="OSDev" name="mlx5_1" osdev_type="3"/>
                <object type="OSDev" name="eth1" osdev_type="2"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-25]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[21-25]" pci_busid="0000:20:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[22-25]" pci_busid="0000:21:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[23-23]" pci_busid="0000:22:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:23:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[24-24]" pci_busid="0000:22:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:24:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
                <object type="OSDev" name="mlx5_2" osdev_type="3"/>
                <object type="OSDev" name="eth2" osdev_type="2"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[25-25]" pci_busid="0000:22:02.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:25:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
                <object type="OSDev" name="mlx5_3" osdev_type="3"/>
                <object type="OSDev" name="eth3" osdev_type="2"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002">
      <object type="NUMANode" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[80-86]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[81-86]" pci_busid="0000:80:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[82-86]" pci_busid="0000:81:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[83-85]" pci_busid="0000:82:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="Bridge" bridge_type="1-1" depth="4" bridge_pci="0000:[84-85]" pci_busid="0000:83:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
                <object type="Bridge" bridge_type="1-1" depth="5" bridge_pci="0000:[85-85]" pci_busid="0000:84:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
                  <object type="PCIDev" pci_busid="0000:85:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
                </object>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[86-86]" pci_busid="0000:82:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:86:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
                <object type="OSDev" name="mlx5_4" osdev_type="3"/>
                <object type="OSDev" name="eth4" osdev_type="2"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[90-90]">
        <object type="PCIDev" pci_busid="0000:90:01.0" pci_type="0380 [1002:7408] [0000:0000] 00"/>
        <object type="PCIDev" pci_busid="0000:90:02.0" pci_type="0200 [17db:0501] [0000:0000] 00">
          <object type="OSDev" name="hsi0" osdev_type="2"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[a0-a0]">
        <object type="PCIDev" pci_busid="0000:a0:01.0" pci_type="0380 [1002:7408] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[b0-b0]">
        <object type="PCIDev" pci_busid="0000:b0:01.0" pci_type="0200 [17db:0501] [0000:0000] 00">
          <object type="OSDev" name="hsi1" osdev_type="2"/>
        </object>
      </object>
    </object>
  </object>
</topology>
