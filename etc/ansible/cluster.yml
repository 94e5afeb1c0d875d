# Sets up a cluster from the packages that scripts/package has made:
#
#     ansible-playbook -i inventory.ini cluster.yml
#
# Running it again adds nodes, or upgrades the packages, while jobs go on. Variables:
#
#   sluice_packages        the folder with the packages; build/packages of the checkout
#   sluice_conf            a template for slurm.conf in place of slurm.conf.j2, such as your own file
#   sluice_cluster_name, sluice_memory_per_cpu, sluice_more_conf     go into slurm.conf.j2
#   sluice_address         of a host, where its name does not resolve
#   sluice_hardware        of a node, such as "CPUs=8 RealMemory=16000"; what `sluiced -C` finds
- name: Set up a Sluice cluster
  hosts: sluice_controller:sluice_nodes:sluice_login
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    controller: "{{ groups.sluice_controller[0] }}"
    is_controller: "{{ inventory_hostname == controller }}"
    is_node: "{{ 'sluice_nodes' in group_names }}"
    is_login: "{{ not is_controller and not is_node }}"
    packages: >-
      {{ ['client'] + (['controller'] if is_controller else [])
         + (['node'] if is_node or is_login else []) }}
    units: >-
      {{ (['sluicectld'] if is_controller else []) + (['sluiced'] if is_node else [])
         + (['sluice-login'] if is_login else []) }}
    folder: "{{ sluice_packages | default(playbook_dir + '/../../build/packages') }}"

  tasks:
    - name: Copy the packages
      ansible.builtin.copy:
        src: "{{ query('fileglob', folder + '/sluice-' + item + '_*.deb') | sort | last }}"
        dest: /var/cache/sluice-{{ item }}.deb
        mode: "0644"
      loop: "{{ packages }}"

    - name: Refresh the package lists
      ansible.builtin.apt:
        update_cache: true
        cache_valid_time: 3600

    # The apt module takes one file at a time, and these must change version together.
    - name: Install the packages
      ansible.builtin.command: >-
        apt-get install --yes --no-install-recommends logrotate
        {% for name in packages %} /var/cache/sluice-{{ name }}.deb {% endfor %}
      environment:
        DEBIAN_FRONTEND: noninteractive
        LC_ALL: C
      register: installed
      changed_when: "'Setting up' in installed.stdout"

    - name: Detect the hardware
      ansible.builtin.command: /usr/sbin/sluiced -C
      when: is_node
      register: detected
      changed_when: false

    # As text, which Ansible can carry.
    - name: Make the cluster's key
      ansible.builtin.shell:
        cmd: umask 077 && head -c 768 /dev/urandom | base64 -w0 >/etc/slurm/slurm.key
        creates: /etc/slurm/slurm.key
      when: is_controller

    - name: Read the key
      ansible.builtin.slurp:
        src: /etc/slurm/slurm.key
      when: is_controller
      register: key
      no_log: true

    - name: Hand the key out
      ansible.builtin.copy:
        content: "{{ hostvars[controller].key.content | b64decode }}"
        dest: /etc/slurm/slurm.key
        mode: "0600"
      when: not is_controller
      no_log: true
      notify: Restart

    - name: Write the files beside slurm.conf, unless they are there
      ansible.builtin.copy:
        content: "{{ item.value }}"
        dest: /etc/slurm/{{ item.key }}
        mode: "0644"
        force: false
      with_dict:
        cgroup.conf: "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainDevices=yes\n"
        gres.conf: "AutoDetect=nvidia\n"
      when: sluice_conf is not defined

    - name: Write slurm.conf
      ansible.builtin.template:
        src: "{{ sluice_conf | default('slurm.conf.j2') }}"
        dest: /etc/slurm/slurm.conf
        mode: "0644"
      notify: Reload

    - name: Check the configuration
      ansible.builtin.command: sluice check-config /etc/slurm/slurm.conf
      changed_when: false

    - name: See whether the host is up, or an image
      ansible.builtin.stat:
        path: /run/systemd/system
      register: booted

    - name: Reach the daemons that already run
      ansible.builtin.meta: flush_handlers

    - name: Start the daemons, now and at boot
      ansible.builtin.systemd:
        name: "{{ item }}"
        enabled: true
        state: "{{ 'started' if booted.stat.exists else omit }}"
      loop: "{{ units }}"

  handlers:
    - name: Restart
      ansible.builtin.command: systemctl try-restart {{ units | join(' ') }}
      when: booted.stat.exists

    - name: Reload
      ansible.builtin.command: systemctl try-reload-or-restart {{ units | join(' ') }}
      when: booted.stat.exists
