#!/busybox sh
# The guest's first process. It mounts the host's folders, runs /share/command, and switches off.
/busybox mkdir -p /applets /proc /sys /dev /tmp /scratch /share /sysroot /usr /x86/usr /root /run
/busybox --install -s /applets
export PATH=/relays:/usr/bin:/usr/sbin:/applets HOME=/root TMPDIR=/scratch
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devices /dev
mkdir /dev/shm /dev/pts
mount -t tmpfs shm /dev/shm
mount -t devpts terminals /dev/pts
mount -t tmpfs -o size=90% scratch /scratch
ln -s /proc/self/fd /dev/fd
for module in virtio_mmio netfs fscache 9pnet 9pnet_virtio 9p fuse unix_diag inet_diag tcp_diag udp_diag; do
  insmod /$module.ko
done

options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options share /share
mount -t 9p -o $options,ro,cache=loose sysroot /sysroot
mount -t 9p -o $options,ro,cache=loose x86 /x86/usr
checkout=$(cat /share/checkout)
mkdir -p "$checkout"
mount -t 9p -o $options,ro,cache=loose checkout "$checkout"
mount --bind /sysroot/usr /usr
cp -a /sysroot/etc /sysroot/bin /sysroot/lib /sysroot/sbin /
ln -s usr/lib /x86/lib
ln -s usr/lib64 /x86/lib64

# Open MPI looks its host and its user up.
ip link set lo up
hostname guest
echo '127.0.0.1 localhost guest' >/etc/hosts
echo 'root:x:0:0::/root:/bin/sh' >/etc/passwd
export OMPI_MCA_plm=isolated RANKSCOPE_TEST_IN_GUEST=1
ulimit -c unlimited

cd "$checkout"
sh /share/command >/share/output 2>&1
echo $? >/share/status
sync
/applets/poweroff -f
