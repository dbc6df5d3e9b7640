if WITH_SYSTEMD
dist_dbuspolicy_DATA = conf/dbus/org.judder.Recorder1.conf
dist_dbusservice_DATA = conf/dbus/org.judder.Recorder1.service
endif
